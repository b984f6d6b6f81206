"""A classifier for few labels: a frozen sentence encoder together with n-grams."""
