"""The same questions through Python and through the command line, so that one test asks both."""

import shlex
import warnings

import pandas as pd
import pytest
from cli_support import rows, run

import pgm_mixtrees as pm

FLAGS = {
    "ChowLiuTree": "--model tree",
    "TANClassifier": "--model tan",
    "NaiveBayesClassifier": "--model naive-bayes",
}


class Python:
    def fit(self, table, name="ChowLiuTree", target=None, **options):
        self.target, self.model = target, getattr(pm, name)(**options)
        X, y = (table.drop(columns=target), table[target]) if target else (table, None)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            self.model.fit(X, y)
        self.warnings = [str(warning.message) for warning in caught]
        return self

    def chance(self, name, state, evidence, given):
        """`evidence` and `given` say the same, in each door's way."""
        answer = self.model.query([name], evidence)
        return answer.values[answer.state_names[name].index(state)]

    def sample(self, n_rows, evidence=None, given=None):
        return self.model.sample(n_rows, evidence, random_state=0)

    def impute(self, table):
        return self.model.impute(table)

    def chances(self, table, label):
        return self.model.predict_proba(table)[:, self.model.classes_.tolist().index(label)]

    def scores(self, table):
        return self.model.score_samples(table)


class CommandLine:
    def fit(self, table, name="ChowLiuTree", target=None, **options):
        table.to_csv("fitted.csv", index=False)
        flags = [FLAGS[name], *[f"--target {target}"] * bool(target)]
        flags += [f"--{option} {value}" for option, value in options.items()]
        result = run(f"fit fitted.csv -o model {' '.join(flags)}")
        self.warnings = [line for line in result.stderr.splitlines() if line.startswith("Warning")]
        self.said, self.model = result.stdout, pm.load("model")
        return self

    def chance(self, name, state, evidence, given):
        answer = rows(f"query model {name} --given {shlex.quote(given)} -o -")
        return answer["probability"][answer[name] == state].item()

    def sample(self, n_rows, evidence=None, given=None):
        flag = f"--given {shlex.quote(given)}" if given else ""
        return rows(f"sample model -n {n_rows} --seed 0 {flag}")

    def _answer(self, command, table):
        table.to_csv("later.csv", index=False)
        return rows(f"{command} model later.csv").set_axis(pd.Index(table.index))

    def impute(self, table):
        return self._answer("impute", table)

    def chances(self, table, label):
        return self._answer("predict", table)[f"probability_{label}"].to_numpy()

    def scores(self, table):
        return self._answer("score", table)["log_probability"].to_numpy()


@pytest.fixture(params=[Python, CommandLine])
def door(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return request.param()
