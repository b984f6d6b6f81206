# Add your own with +callbacks.NAME._target_=my.Callback. Each stage gets new instances.
{}
