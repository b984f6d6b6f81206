# Your own files; docs/data-formats.md lists the formats. null: found from the file.
_target_: framework.formats.examples.read_splits
task: ${model.task}
with_test: ${test}
limits: ${limits}

train: null
val: null
test: null

format: null
encoding: null
delimiter: null
sheet: null
header: null
text_column: null      # a name, or a number counted from 1
label_column: null     # for a normalizer, the clean text
label_separator: null  # parts several labels in a cell; none: nothing does
skip_unlabelled: false
