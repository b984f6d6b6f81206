site_name: Altitude
site_description: Small, fast models for noisy text.

theme:
  name: material
  font: false  # which would be fetched from another host
  features: [content.code.copy, navigation.sections]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default}
    - {media: "(prefers-color-scheme: dark)", scheme: slate}

markdown_extensions:
  - pymdownx.superfences
  - toc: {permalink: true}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src, plugins]
          options:
            heading_level: 3
            members_order: source
            filters: ["!^_"]
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            docstring_options: {warn_missing_types: false}

validation:
  omitted_files: warn
  anchors: warn
  unrecognized_links: warn

nav:
  - index.md
  - Walk-through: walkthrough.md
  - Get labels:
      - how-to/discover.md
      - how-to/no-labels.md
      - how-to/llm-teacher.md
      - how-to/label.md
  - Train:
      - how-to/classify.md
      - how-to/few-labels.md
      - how-to/abstaining.md
      - how-to/improving-data.md
      - how-to/normalize.md
  - Deploy:
      - how-to/serve.md
      - how-to/export.md
      - how-to/drift.md
  - Experiment:
      - how-to/sweeps.md
      - how-to/repeating.md
      - how-to/lightning.md
      - how-to/gpu.md
      - how-to/plugins.md
  - Explanation:
      - explanation/dropout.md
      - explanation/embedding.md
      - explanation/validation.md
      - explanation/ranker.md
      - explanation/paper-normalizer.md
      - explanation/architecture.md
  - Reference:
      - reference/commands.md
      - reference/configuration.md
      - reference/data-formats.md
      - reference/saved-models.md
      - reference/privacy.md
      - reference/plugin-contract.md
      - reference/api.md
  - Results:
      - results/index.md
      - results/classifier.md
      - results/few-labels.md
      - results/no-labels.md
      - results/llm-teacher.md
      - results/discover.md
      - results/labelling.md
      - results/decisions.md
      - results/normalizers.md
      - results/serving.md
