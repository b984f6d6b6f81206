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
  - Quickstart: index.md
  - Walk-through: walkthrough.md
  - Classify:
      - Train a classifier: how-to/classify.md
      - Start with few labels: how-to/few-labels.md
      - Withhold doubtful answers: how-to/abstaining.md
      - Improve the data: how-to/improving-data.md
  - Normalize:
      - Normalize text: how-to/normalize.md
  - Deploy:
      - Serve a model: how-to/serve.md
      - Export a model: how-to/export.md
  - Experiment:
      - Sweep and compare: how-to/sweeps.md
      - Use Lightning and W&B: how-to/lightning.md
      - Use a GPU: how-to/gpu.md
      - Write a plugin: how-to/plugins.md
  - Explanation:
      - The paper's normalizer: explanation/paper-normalizer.md
      - Architecture: explanation/architecture.md
  - Reference:
      - Commands: reference/commands.md
      - Configuration: reference/configuration.md
      - Data formats: reference/data-formats.md
      - Saved models: reference/saved-models.md
      - Python API: reference/api.md
  - Results:
      - Method: results/index.md
      - The classifier: results/classifier.md
      - Few labels: results/few-labels.md
      - Decisions: results/decisions.md
      - The normalizers: results/normalizers.md
      - Serving: results/serving.md
