"""Reports and notebook displays, read back by an HTML parser."""

from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pytest

import cvxmatch as cm

LABELS = ["<script>alert(1)</script>", "$x$", "_hidden", "東京", "हिन्दी", "</svg>&amp;", '"-->']


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.words = [], [], {}
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("href", "src"))]

    def handle_data(self, data):
        if self.tags:
            self.words.setdefault(self.tags[-1], []).append(data)


def reported(solution, folder, **options):
    solution.report(folder / "report.html", **options)
    return Page((folder / "report.html").read_text(encoding="utf-8"))


def test_labels_stay_text_and_nothing_is_fetched(labelled, tmp_path):
    settings = dict(mpl.rcParams)
    verdict = cm.Verdict(True, 2.0, 0.5, 10.0, "<i>")
    page = reported(labelled('"><img src=x>', LABELS), tmp_path, verdict=verdict)
    assert set(LABELS) <= set(page.words["td"]) & set(page.words["text"])
    assert not {"script", "img", "i", "link"} & set(page.tags)
    assert all(link.startswith(("#", "data:")) for link in page.links)
    assert {"Should you weight?", "Balance", "Certificate"} <= set(page.words["h2"])
    assert "Weight." in page.words["p"]
    assert (dict(mpl.rcParams), plt.get_fignums()) == (settings, [])


def test_the_balance_table_has_the_shares(small, tmp_path):
    cells = " ".join(" ".join(reported(small, tmp_path).words["td"]).split())
    assert "g a 75.00% 50.00% 50.00% b 25.00% 50.00% 50.00%" in cells


def test_a_report_on_very_many_levels_stays_small(labelled, tmp_path):
    page = reported(labelled("zip", range(5000)), tmp_path)
    assert page.tags.count("tr") < 100  # Two tables, of 40 lines each
    assert "4,960 more levels" in page.words["caption"][0]


def test_a_problem_with_no_targets_has_a_report(tmp_path):
    problem = cm.Matching(*cm.datasets.weather_split(), on=[])
    solution = problem.subject_to(problem.mean("temp") <= 45).solve()
    assert {"Weights", "Certificate"} <= set(reported(solution, tmp_path).words["h2"])


def test_the_other_problems_have_reports(tmp_path):
    dual = cm.DualDistribution.linear(np.eye(2), [0.9, 0.1], 4).solve()
    assert {"90.00%", f"{dual.p[0]:.2%}", "proved global"} <= set(
        reported(dual, tmp_path).words["td"]
    )
    density = cm.TargetedDensity([0.0, 1.0, 3.0]).solve()
    assert repr(density.certificate) in reported(density, tmp_path).words["p"]


def test_an_interrupted_write_leaves_the_old_file(small, tmp_path, monkeypatch):
    def interrupted(path, text, encoding):
        path.write_bytes(text[:99].encode())
        raise KeyboardInterrupt

    (path := tmp_path / "report.html").write_text("old")
    monkeypatch.setattr(Path, "write_text", interrupted)
    with pytest.raises(KeyboardInterrupt):
        small.report(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_bad_destination_or_verdict_is_named(small, tmp_path):
    with pytest.raises(cm.InputError, match="Cannot write"):
        small.report(tmp_path / "nowhere" / "report.html")
    with pytest.raises(cm.InputError, match="should_weight"):
        small.report(tmp_path / "report.html", verdict=True)


def test_notebook_displays_are_escaped(labelled):
    solution = labelled("<script>", "ab")
    failed = replace(solution.certificate, feasible=False, worst="<script>")
    for result in (solution, failed, cm.Verdict(True, 2.0, 0.5, 10.0, "<script>")):
        html = result._repr_html_()
        assert "&lt;script&gt;" in html
        assert "script" not in Page(html).tags
