"""A pyfunc model for the toy lake. It knows each user's taste, and notes each time that it is loaded."""

from pathlib import Path

import mlflow
import pandas as pd


class ToyModel(mlflow.pyfunc.PythonModel):
    def load_context(self, context):
        self.config = context.model_config
        with Path(self.config["loads"]).open("a") as loads:
            loads.write(f"{self.config['name']}\n")

    def predict(self, context, model_input: pd.DataFrame, params=None):
        answers = []
        for request in model_input.itertuples():
            liked = self.config["items"][int(request.user_id) % 4 :: 4]
            scores = [0.5 + self.config["skill"] * (1 if item in liked else -1) for item in request.candidates]
            weights = [-0.125 * label for label in request.history_labels]
            answers.append({"scores": scores, "attention": [weights] * len(scores)})
        return pd.DataFrame(answers)[["scores", "attention"] if params["explain"] else ["scores"]]


mlflow.models.set_model(ToyModel())
