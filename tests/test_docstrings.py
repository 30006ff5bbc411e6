"""Every public name has a NumPy-style docstring, whose example runs."""

import doctest
import inspect
import re

import pytest

import jccopt

MODULES = [jccopt, jccopt.bounds, jccopt.datasets, jccopt.formulations, jccopt.reports]
PUBLIC = {f"{module.__name__}.{name}": getattr(module, name) for module in MODULES for name in module.__all__}


def section(docstring, title):
    found = re.search(rf"^{title}\n-+\n(.*?)(?=^\w[\w ]*\n-+$|\Z)", docstring, re.MULTILINE | re.DOTALL)
    return found[1] if found else ""


@pytest.mark.parametrize("name", PUBLIC)
def test_the_docstring_has_each_parameter_and_what_comes_of_it(name):
    public = PUBLIC[name]
    docstring = inspect.cleandoc(public.__doc__)
    if inspect.isclass(public) and issubclass(public, Exception):
        return
    headings = re.findall(r"^(\S[^:\n]*)", section(docstring, "Parameters") + section(docstring, "Attributes"), re.M)
    documented = {word for heading in headings for word in re.findall(r"\w+", heading)}
    signature = inspect.signature(public)
    assert set(signature.parameters) <= documented
    if hasattr(public, "fit"):
        assert section(docstring, "Attributes")
    elif not inspect.isclass(public) and signature.return_annotation is not None:
        assert section(docstring, "Returns") or section(docstring, "Yields")


@pytest.mark.parametrize("name", PUBLIC)
def test_the_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(PUBLIC[name].__doc__, {}, name, None, 0)
    failed, tried = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(example)
    assert (failed, tried > 0) == (0, True)


def test_make_model_lists_the_models():
    assert "`path-ensemble`: " in jccopt.make_model.__doc__
