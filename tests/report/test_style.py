from report_kit import AWKWARD

from netsim.report.style import look, looks, new_figure, plain, save


def test_series_differ_without_their_colours():
    assert len({(look(n).marker, look(n).dash) for n in range(32)}) == 32
    assert looks(["oracle", "a"])["a"] == looks(["a"])["a"] == look(0)


def test_awkward_labels_are_drawn_and_files_repeat(tmp_path):
    for name in ("one.a", "two.a"):
        figure, (panel,) = new_figure()
        for label, own in looks(AWKWARD).items():
            panel.plot([0, 1], label=plain(label), **own.line)
        assert len(panel.legend().get_texts()) == len(AWKWARD)
        save(figure, tmp_path / name)  # as mathtext, `$x^$` would raise
    pdf = (tmp_path / "one.a.pdf").read_bytes()
    assert pdf == (tmp_path / "two.a.pdf").read_bytes()
    assert b"/Type3" not in pdf
    assert len(list(tmp_path.iterdir())) == 4
