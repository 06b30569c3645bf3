# For Sentence-BERT similarity: a hub name or folder. null leaves that score out and needs no torch.
sentence_model: sentence-transformers/all-MiniLM-L6-v2
# Tell the model how long an answer to give. A model with vlm.adapter has learned that, and is not
# told; set false for a tuned model behind a server.
hints: true
# What the detector looks for in every clip. A list for each task would show in the labels, and so
# answer the question of which task it is.
objects: [cube, cylinder, ball, peg, cup, spoon, tool, charger, button, box, microwave]
# The KITE paper's QLoRA fine-tune.
tune:
  rank: 8
  four_bit: true
  epochs: 1
  learning_rate: 1.0e-5
  # The paper does not give these three. A batch is counted in questions.
  alpha: 16
  batch: 8
  seed: 0
