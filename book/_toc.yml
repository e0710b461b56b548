format: jb-book
root: book/welcome
parts:
  - chapters:
      - file: book/try
  - caption: Predicting ratings
    numbered: 1
    chapters:
      - file: notebooks/01_preparing_the_data
      - file: notebooks/02_autorec_formula_style
      - file: notebooks/03_autorec_deep_learning_style
      - file: notebooks/04_activations_width_and_depth
      - file: notebooks/05_rating_baselines
  - caption: Ranking for new users
    numbered: 1
    chapters:
      - file: notebooks/06_clicks_and_ranking_metrics
      - file: notebooks/07_from_denoising_to_variational
      - file: notebooks/08_the_clustering_vae
      - file: notebooks/09_the_beta_and_cluster_sweeps
      - file: notebooks/10_ranking_baselines
  - caption: Further
    numbered: 1
    chapters:
      - file: notebooks/11_beyond_the_papers
      - file: notebooks/12_making_it_fast
      - file: notebooks/13_your_own_data
      - file: notebooks/14_your_own_model
  - caption: Off MovieLens
    numbered: 1
    chapters:
      - file: notebooks/15_beyond_movielens
      - file: notebooks/16_tomorrows_clicks
      - file: notebooks/17_tags_text_and_new_items
  - caption: Reference
    chapters:
      - file: book/findings
      - file: book/notation
      - file: book/glossary
      - file: book/python
      - file: book/api
      - file: book/command_line
      - file: book/files
      - file: book/studies
      - file: book/speed
      - file: book/contributing
      - file: book/sources
