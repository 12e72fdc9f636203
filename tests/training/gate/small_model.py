"""A pyfunc model whose quality is set by its configuration. A candidate's id is its true click rate."""

import mlflow
import numpy as np
import pandas as pd


class SmallModel(mlflow.pyfunc.PythonModel):
    def load_context(self, context):
        self.config = context.model_config

    def predict(self, context, model_input: pd.DataFrame, params=None):
        rates = np.array(model_input["candidates"].tolist(), float)
        noise = np.random.default_rng(0).random(rates.shape)
        scores = (1 - self.config["noise"]) * rates + self.config["noise"] * noise
        return pd.DataFrame({"scores": list(scores[:, : self.config["answers"]] * self.config["scale"])})


mlflow.models.set_model(SmallModel())
