# The literature's scores, by model and then by data set.
attention_sum:
  cnn_cloze:
    source: Kadlec et al. 2016
    validation: {accuracy: 68.6}
    test: {accuracy: 69.5}
  dailymail_cloze:
    source: Kadlec et al. 2016
    validation: {accuracy: 75.0}
    test: {accuracy: 73.9}
  cbt/NE:
    source: Kadlec et al. 2016
    validation: {accuracy: 73.8}
    test: {accuracy: 68.6}
  cbt/CN:
    source: Kadlec et al. 2016
    validation: {accuracy: 68.8}
    test: {accuracy: 63.4}
commonsense:
  narrativeqa:
    source: Bauer et al. 2018, retuned
    test: {bleu_1: 48.44, bleu_4: 24.01, meteor: 21.76, rouge_l: 50.15, cider: 178.95}
  wikihop:
    source: Bauer et al. 2018
    validation: {accuracy: 58.5}
    test: {accuracy: 57.9}
dynamic_chunk:
  squad:
    source: Yu et al. 2016
    validation: {exact_match: 62.5, f1: 71.2}
dynamic_chunk_v2:
  squad:
    source: Zhang, Yu and Zhou 2016
    validation: {exact_match: 63.6, f1: 72.5}
gated_attention:
  lambada:
    source: Chu et al. 2017
    test: {accuracy: 49.0}
  cnn_cloze:
    source: Dhingra et al. 2017, second-hand
    test: {accuracy: 77.9}
  dailymail_cloze:
    source: Dhingra et al. 2017, second-hand
    test: {accuracy: 80.9}
hotpot_baseline:
  hotpotqa/distractor:
    source: Yang et al. 2018
    validation: {exact_match: 44.44, f1: 58.28, sp_exact_match: 21.95, sp_f1: 66.66, joint_exact_match: 11.56, joint_f1: 40.86}
hotpot_bi_attention:
  hotpotqa/distractor:
    source: Cruz-Albrecht and Patel 2019
    validation: {exact_match: 40.19, f1: 53.43, sp_exact_match: 0.0, sp_f1: 9.42, joint_exact_match: 0.0, joint_f1: 5.15}
hotpot_cnn2d:
  hotpotqa/distractor:
    source: Cruz-Albrecht and Patel 2019
    validation: {exact_match: 40.78, f1: 53.77, sp_exact_match: 2.59, sp_f1: 14.17, joint_exact_match: 1.24, joint_f1: 8.3}
hotpot_cnn2d_v2:
  hotpotqa/distractor:
    source: Cruz-Albrecht and Patel 2019
    validation: {exact_match: 8.84, f1: 30.44, sp_exact_match: 5.86, sp_f1: 26.22, joint_exact_match: 0.9, joint_f1: 9.38}
hotpot_integrated_cnn:
  hotpotqa/distractor:
    source: Cruz-Albrecht and Patel 2019
    validation: {exact_match: 32.06, f1: 43.2, sp_exact_match: 0.0, sp_f1: 0.0, joint_exact_match: 0.0, joint_f1: 0.0}
hotpot_sp_cnn:
  hotpotqa/distractor:
    source: Cruz-Albrecht and Patel 2019
    validation: {sp_exact_match: 15.85, sp_f1: 56.36}
lead:
  cnn_dailymail:
    source: See et al. 2017, second-hand
    test: {rouge_1: 40.34, rouge_2: 17.7, rouge_l: 36.57}
mhpgm:
  narrativeqa:
    source: Bauer et al. 2018, retuned
    test: {bleu_1: 44.55, bleu_4: 21.16, meteor: 19.6, rouge_l: 46.15, cider: 159.51}
  wikihop:
    source: Bauer et al. 2018
    validation: {accuracy: 56.2}
    test: {accuracy: 57.5}
multitask_summarizer:
  cnn_dailymail:
    source: Guo et al. 2018, second-hand
    test: {rouge_1: 39.81, rouge_2: 17.64, rouge_l: 36.54}
pointer_generator:
  cnn_dailymail:
    source: See et al. 2017 with coverage, second-hand
    test: {rouge_1: 39.53, rouge_2: 17.28, rouge_l: 36.38}
seq2seq:
  babi/en-10k:
    source: Yu et al. 2015, one figure for the whole of bAbI
    test: {accuracy: 87.0}
stanford:
  cnn_cloze:
    source: Chen et al. 2016, second-hand
    validation: {accuracy: 72.4}
    test: {accuracy: 72.4}
  dailymail_cloze:
    source: Chen et al. 2016, second-hand
    validation: {accuracy: 76.9}
    test: {accuracy: 75.8}
