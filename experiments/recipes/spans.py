"""SQuAD, WikiQA, several passages and HotpotQA."""

from experiments.recipes import GLOVE

_SQUAD = f"data=squad {GLOVE}"
_PASSAGES = f"data=squad_passages {GLOVE}"
_JOINT = f"model=joint_reader_ranker {_PASSAGES} trainer.max_steps=400"
_PIPELINE = "pipeline RUNS/../squad/dynamic-chunk --ranker RUNS/ranker"
_SHORT = f"data=hotpotqa {GLOVE} data.batch_size=12 trainer.max_epochs=2 trainer.val_check_interval=2.0"
_HOTPOT = ("baseline", "bi_attention", "cnn2d", "cnn2d_v2", "integrated_cnn", "sp_cnn")

RECIPES = {
    "squad": {
        "dynamic-chunk": f"model=dynamic_chunk {_SQUAD}",
        "dynamic-chunk-v2": f"model=dynamic_chunk_v2 {_SQUAD} trainer.max_epochs=2",
        "raw-dot-products": f"model=dynamic_chunk {_SQUAD} model.attention=dot model.product=false model.align=false "
        "model.init=0.01 optimizer.lr=0.001 trainer.max_steps=500",
        "distilbert": "model=transformer_span data=squad trainer.max_steps=0",
    },
    "wikiqa": {
        "ap-cnn": f"model=ap_cnn data=wikiqa {GLOVE}",
        "ap-cnn-without-features": f"model=ap_cnn data=wikiqa {GLOVE} model.features=[]",
    },
    "squad_passages": {
        "ranker": f"model=ap_cnn {_PASSAGES} trainer.max_steps=1000",
        "pipeline": _PIPELINE,
        "entailment": f"{_PIPELINE} data.every=10 --entailment cross-encoder/nli-MiniLM2-L6-H768",
        "joint-without-ranking": f"{_JOINT} model.ranking_weight=0",
        **{f"joint-{pooling}": f"{_JOINT} model.pooling={pooling}" for pooling in ("average", "max", "attentive")},
    },
    "hotpotqa": {
        **{name.replace("_", "-"): f"model=hotpot_{name} {_SHORT}" for name in _HOTPOT},
        "bi-attention-softmax": f"model=hotpot_bi_attention {_SHORT} model.gate=softmax",
        "sp-cnn-as-on-the-poster": f"model=hotpot_sp_cnn {_SHORT} model.links=false model.features=[] "
        "model.balanced=false model.threshold=0.3",
        "squad-start": f"model=hotpot_baseline {_SQUAD} trainer.max_epochs=1",
        "baseline-from-squad": f"init_from=RUNS/squad-start {_SHORT} optimizer.lr=0.001",
    },
}
