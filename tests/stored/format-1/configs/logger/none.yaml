# Curves and scores still go to the run's folder.
{}
