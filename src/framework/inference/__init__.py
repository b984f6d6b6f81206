"""Running a saved model. Nothing here needs torch, Lightning or Hydra."""
