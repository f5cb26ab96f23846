# Golden acceptance lengths, as InferenceX published them at 843c6254: for each
# curve and mode, the lengths at 1, 2, 3... draft tokens.
curves:
  dsv4-pro-0813-dspark:
    thinking_on: [1.84, 2.51, 3.01, 3.36, 3.61, 3.77, 3.73, 3.47]
  dsv4_mtp:
    thinking_on: [1.79, 2.27, 2.49, 2.54, 2.55, 2.55, 2.54, 2.58]
    thinking_off: [1.92, 2.61, 2.97, 3.00, 3.10, 3.16, 3.00, 3.11]
  glm5.2_mtp:
    thinking_on: [1.84, 2.50, 2.99, 3.33, 3.61, 3.78, 3.91, 4.06]
  kimik2.5_eagle3:
    thinking_on: [1.83, 2.43, 2.88, 3.24, 3.46, 3.62, 3.71, 3.77]
    thinking_off: [1.80, 2.33, 2.75, 3.06, 3.25, 3.43, 3.46, 3.51]
  kimik3_dspark:
    thinking_on: [1.84, 2.45, 2.87, 3.22, 3.44, 3.54, 3.78, 3.88]
  kimik3_dspark_probabilistic_sample_method_block_rejection_sample_method:
    thinking_on: [1.85, 2.51, 3.00, 3.36, 3.62, 3.75, 3.84, 4.00]
  minimaxm3_eagle3:
    thinking_on: [1.78, 2.38, 2.83, 3.11, 3.35, 3.45, 3.53, 3.74]
    thinking_off: [1.84, 2.52, 2.93, 3.41, 3.59, 3.57, 3.85, 4.06]
  minimaxm3_eagle3_gqa:
    thinking_on: [1.79, 2.39, 2.78, 3.02, 3.21, 3.30, 3.52, 3.51]
    thinking_off: [1.83, 2.46, 2.97, 3.29, 3.72, 3.76, 3.75, 3.93]
  qwen3.5_mtp:
    thinking_on: [1.93, 2.73, 3.39, 3.97, 4.41, 4.80, 5.04, 5.21]
    thinking_off: [1.92, 2.70, 3.33, 3.83, 4.20, 4.48, 4.73, 4.71]
# A curve does not say which configs it serves. The first entry applies whose
# prefix is the config's, and whose pattern, if it has one, is in the launch.
choices:
  - {prefix: dsv4, launch: '(?i)dspark', curve: dsv4-pro-0813-dspark}
  - {prefix: dsv4, curve: dsv4_mtp}
  - {prefix: minimaxm3, launch: '-GQA\b', curve: minimaxm3_eagle3_gqa}
  - {prefix: minimaxm3, curve: minimaxm3_eagle3}
  - {prefix: kimik3, launch: 'draft_sample_method\W+probabilistic', curve: kimik3_dspark_probabilistic_sample_method_block_rejection_sample_method}
  - {prefix: kimik3, curve: kimik3_dspark}
