"""The sentences under a fit's coefficients."""

import numpy as np

from crm_nb.fitting.problem import Problem


def fit_notes(problem: Problem, loglik: float, aic: float, bic: float) -> list[str]:
    sample, design = problem.sample, problem.design
    sizes = [f"{count:,.0f}" for count in sample.at_risk]
    sizes = sizes if len(sizes) <= 12 else [*sizes[:6], "...", *sizes[-3:]]
    notes = [f"{sample.by_stage.sum():,.0f} people. At risk at each gate: {'; '.join(sizes)}."]
    if "censored" in problem.roles:
        notes[0] += f" Censored before a gate was decided: {sample.by_stage[:-1:2].sum():,.0f}."
    if problem.dropped:
        causes = "; ".join(f"{name} in {count:,}" for name, count in problem.missing.items())
        rows = "row was" if problem.dropped == 1 else "rows were"
        notes.append(f"{problem.dropped:,} {rows} dropped for missing values: {causes}.")
    if references := [f"{name} = {group}" for name, group in design.references.items()]:
        notes.append(f"Reference groups: {'; '.join(references)}.")
    if not np.isnan(aic):
        notes.append(
            f"Log-likelihood {loglik:,.2f} with {problem.layout.size:,} parameters; "
            f"AIC {aic:,.2f}; BIC {bic:,.2f}."
        )
    if problem.firth:
        notes.append(
            "Estimates use Firth's penalty, which the log-likelihood leaves out. Near separation, "
            'trust confint("profile") over these intervals.'
        )
    return notes


def errors_note(problem: Problem) -> str:
    if not problem.design_based:
        return "Standard errors are model-based, from the observed information."
    roles, units = problem.roles, problem.sample.units
    parts = [f"weighted by {roles['weights']}"] if "weights" in roles else []
    if "cluster" in roles:
        parts.append(f"{units.sum():,.0f} clusters of {roles['cluster']}")
    if "strata" in roles:
        parts.append(f"{len(units):,} strata of {roles['strata']}")
    return (
        f"Standard errors are design-based ({', '.join(parts) or 'robust, by person'}). Intervals "
        f"and tests are Wald's, on {problem.df:,.0f} degrees of freedom."
    )
