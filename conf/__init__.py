"""The core configs. A package, so that they are found wherever Altitude is installed."""
