"""What a run or a sweep came to, for people to look at."""
