"""Step 3: the event, the covariates and the rarer options, down to the button that fits."""

from functools import partial
from typing import Any

from crm_nb.errors import CrmError, listing
from crm_nb.widgets.actions import Button
from crm_nb.widgets.controls import Checkbox, Fold, Number
from crm_nb.widgets.options import Checklist, Radio, Select
from crm_nb.widgets.page import Columns, Content, Row
from crm_nb.widgets.workbench.choices import Choices, set_option
from crm_nb.widgets.workbench.script import literal
from crm_nb.widgets.workbench.step import Step, note

EVENTS = {"continuing beyond a level": "continue", "stopping at a level": "stop"}
EVENTS_IN_TIME = {"the event happening": "stop", "getting through without it": "continue"}
LINKS = {
    "logit (odds ratios)": "logit",
    "complementary log-log (hazard ratios, for stopping)": "cloglog",
    "probit": "probit",
    "log-log": "loglog",
}
BASELINES = {
    "free in each period": None,
    "a smooth curve": "cr(gate, df=4)",
    "a straight line": "gate",
    "constant": "1",
}
LONELY_STRATA = {"is refused": None, "is centred on the whole sample": "centre"}
IN_USE = {
    "counts": "people per row in {}",
    "censored": "still under way if {}",
    "id": "people identified by {}",
    "link": "the {} link",
    "firth": "Firth's penalty",
    "group": "a random intercept for {}",
    "weights": "weights in {}",
    "cluster": "clusters of {}",
    "strata": "strata of {}",
    "fpc": "population sizes in {}",
    "subset": "only those with {}",
    "replicates": "replicate weights",
    "lonely_strata": "strata with one unit centred",
    "robust": "robust errors",
}


class ModelStep(Step):
    title = "3. Model"

    def parts(self) -> list[Content]:
        choices, study, refusal = self.choices, self.study, self.study.fit_refusal
        events = EVENTS_IN_TIME if choices.shape == "time" else EVENTS
        event = Radio("event", "Results describe", events, note="The two have opposite signs.")
        return [
            Columns(self.bind_field(event, choices, "event"), self._covariates(), self._common()),
            Fold("more", "Link, Firth's penalty, random intercept", self._rarer()),
            Fold("survey", "Survey design", [self._survey()]),
            *self._by_term(),
            note(self._in_use()) if self._in_use() else None,
            *self.hints(choices.used_columns(), "check"),
            self.action(Button("fit", "Fit", self._fit, primary=True)),
            self.refusal(refusal, partial(study.follow, refusal=refusal)) if refusal else None,
            self.alert(),
        ]

    def _fit(self) -> None:
        form = self.form
        if mistakes := [problem for name, problem in form.problems.items() if name in form.typed]:
            raise CrmError(f"First correct what you typed above. {mistakes[0]}")
        self.study.fit()

    def _covariates(self) -> Content:
        choices = self.choices
        names = [n for n in self.listed(choices.terms()) if n not in choices.outcome_columns()]
        terms = [name for name in choices.terms() if name in self.table.frame]
        groups = [name for name in terms if self.table.kind(name, choices) == "groups"]
        numbers = [name for name in terms if name not in groups]
        kinds = {"Numbers": numbers, "Groups": groups}
        about = " ".join(f"{kind}: {', '.join(kinds[kind])}." for kind in kinds if kinds[kind])
        ticks = Checklist("covariates", "Covariates", names, value=choices.terms(), note=about)
        return self.bind(ticks, partial(_set_covariates, choices))

    def _common(self) -> Content:
        if not (terms := self.choices.terms()):
            return None
        about = "Unticked, it has a slope for each gate."
        ticks = Checklist("common", "One slope for all gates", terms, note=about)
        return self.bind_field(ticks, self.choices, "common")

    def _rarer(self) -> list[Content]:
        choices = self.choices
        firth = Checkbox("firth", "Firth's penalty", note="Finite estimates from sparse data.")
        shared = "Groups whose members share an unmeasured tendency."
        controls = [
            self.bind_option(Select("link", "Link", LINKS), "logit"),
            self.bind_option(firth, False),
            self.column_field("random_intercept", "Random intercept for", shared),
        ]
        chosen = choices.options.get("trend", {}).get("Intercept")
        if choices.shape == "time" or chosen:
            options = BASELINES if chosen in BASELINES.values() else {**BASELINES, chosen: chosen}
            baseline = Select("baseline", "Baseline over time", options, value=chosen)
            setter = partial(_set_by_term, choices, "trend", "Intercept")
            controls.append(self.bind(baseline, setter))
        if choices.shape != "time":
            about = "In place of any difference between gates. It needs less data."
            trend = Checkbox("trend_test", "Test the slopes for a trend", note=about)
            controls.append(self.bind_field(trend, choices, "trend_test"))
        return [Columns(*controls)]

    def _survey(self) -> Content:
        chosen = self.choices.options.get("replicates", [])
        replicates = Checklist("replicates", "Replicate weights", self.listed(chosen))
        about = "From the survey's documentation, such as 4/80."
        scale = Number("replicate_scale", "Replicate scale", least=0, note=about)
        replication = [self.bind_option(replicates, ()), self.bind_option(scale)]
        robust = Checkbox("robust", "Robust errors", note="Any design gives these already.")
        subset = "1 for those to fit. The rest stay in the design."
        return Columns(
            self.column_option("weights", "Sampling weights"),
            self.column_option("cluster", "Clusters"),
            self.column_option("strata", "Strata"),
            self.column_option("fpc", "Population size", "Sampling units in each stratum."),
            self.column_option("subset", "Subpopulation", subset),
            self.bind_option(Select("lonely_strata", "A stratum with one unit", LONELY_STRATA)),
            self.bind_option(robust, False),
            Fold("replication", "Replication", replication),
        )

    def _by_term(self) -> list[Content]:
        """What a remedy has set that no control shows, each with a button to undo it."""
        rows: list[Content] = []
        for option, words in {"only_at": "enters only at gates", "trend": "follows"}.items():
            for term, value in self.choices.fit_options().get(option, {}).items():
                if term != "Intercept":
                    undo = partial(_set_by_term, self.choices, option, term, None)
                    button = self.button(f"undo {option} {term}", f"Undo this for {term}", undo)
                    rows.append(Row(note(f"{term} {words} {literal(value)}."), button))
        return rows

    def _in_use(self) -> str:
        """The options that are set, since their controls may be folded away."""
        options = self.choices.fit_options() | {"group": self.choices.random_intercept}
        if options.get("link") == "logit":
            del options["link"]
        said = [words.format(options[name]) for name, words in IN_USE.items() if options.get(name)]
        for name, chosen in self.choices.columns.items():
            if chosen.grouping.dropped and name in self.table.frame:
                said.append(f"without {listing(chosen.grouping.dropped)} in {name}")
        return f"Also set: {'; '.join(said)}." if said else ""


def _set_covariates(choices: Choices, names: tuple[str, ...]) -> None:
    added = [name for name in names if name not in choices.covariates]
    common = [name for name in choices.common if name in names]
    # A slope for each of many periods is seldom wanted, and seldom has an estimate.
    choices.common = [*common, *added] if choices.shape == "time" else common
    choices.covariates = list(names)


def _set_by_term(choices: Choices, option: str, term: str, value: Any) -> None:
    by_term = dict(choices.options.get(option, {}))
    set_option(by_term, term, value)
    set_option(choices.options, option, by_term)
