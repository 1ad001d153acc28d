"""`help()` gives each public parameter a real type and a sentence, and says what is returned."""

import inspect
import re

import pytest

import cvxmatch as cm

# What scikit-learn and Python define for every estimator or exception is documented there.
INHERITED = ("sklearn", "builtins", "abc")


def public():
    """Every public function, constructor and method, with the docstring that `help` shows."""
    found = {name: getattr(cm, name) for name in cm.__all__}
    for module in [one for one in found.values() if inspect.ismodule(one)]:
        names = getattr(module, "__all__", None) or [
            name
            for name, one in vars(module).items()
            if getattr(one, "__module__", None) == module.__name__ and name[0] != "_"
        ]
        found |= {f"{module.__name__}.{name}": getattr(module, name) for name in names}
    for name, one in list(found.items()):
        if inspect.isclass(one):
            for method, function in inspect.getmembers(one, inspect.isroutine):
                home = getattr(function, "__module__", None) or "builtins"
                if method[0] != "_" and not home.startswith(INHERITED):
                    found[f"{name}.{method}"] = function
    return {name: one for name, one in found.items() if callable(one)}


PUBLIC = public()
# Users are given these, and do not make them.
RESULTS = re.compile(r"(Solution|Error|Certificate|Verdict|Tuning|Instance|Distribution|Distance)$")


@pytest.mark.parametrize("name", [name for name in PUBLIC if not RESULTS.search(name)])
def test_parameters_and_results_are_typed_and_described(name):
    one = PUBLIC[name]
    signature, text = inspect.signature(one), inspect.getdoc(one) or ""
    if inspect.isclass(one) and inspect.isfunction(one.__init__):
        signature = inspect.signature(one.__init__)
    parameters = [p for p in signature.parameters.values() if p.name not in ("self", "cls")]
    for parameter in parameters:
        assert str(parameter.annotation) not in ("Any", "typing.Any", str(inspect.Parameter.empty))
        assert re.search(rf"^ +\**(\w+, )*{parameter.name}(, \w+)*: \S", text, re.MULTILINE)
    if parameters and not inspect.isclass(one) and str(signature.return_annotation) != "None":
        assert "Returns:" in text


@pytest.mark.parametrize(
    "function",
    [cm.match, cm.Matching, cm.verify, cm.compare, cm.tune, cm.should_weight]
    + [one.solve for one in (cm.Matching, cm.DualDistribution, cm.TargetedDensity)],
)
def test_the_errors_are_listed(function):
    assert "Raises:" in inspect.getdoc(function)


def test_match_lists_the_options_of_the_problem_and_of_solve():
    ours = inspect.signature(cm.match).parameters
    stated, solved = (inspect.signature(one).parameters for one in (cm.Matching, cm.Matching.solve))
    theirs = {**stated, **solved}
    assert ours.keys() == theirs.keys() - {"self", "options"}
    assert all(one.default == theirs[name].default for name, one in ours.items())


def test_a_terms_options_show_in_its_signature():
    assert {"column", "bins", "edges", "strength"} <= inspect.signature(cm.Bins).parameters.keys()
