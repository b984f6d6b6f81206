"""From trained weights to a classifier that stands alone, within a size limit if there is one."""
