# Your own files; docs/reference/data-formats.md lists the formats. null: found from the file.
_target_: framework.tasks.files.read_splits
task: ${model.task}
with_test: ${test}
limits: ${limits}

train: null            # each a path, or several: [a.csv,b.csv]
val: null
test: null

format: null
encoding: null
delimiter: null
quoted: null           # false: quotation marks are part of the text
sheet: null
header: null
skip_rows: null        # rows to leave out, counted from 1: 2, 1-3 or [2,5]
text_column: null      # a name, or a number counted from 1; or several: [subject,body]
label_column: null     # for a normalizer, the clean text; or a 0/1 column for each label: [a,b,c]
group_column: null     # rows with one value, such as a customer, stay on one side of every split
time_column: null      # when each row was written, to validate on the newest; none: don't
split_column: null     # marks rows as train, val or test; by default the column split; none: don't
label_separator: null  # separates several labels in a cell; none: nothing does
skip_unlabelled: false
