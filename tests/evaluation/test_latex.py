from facetell.evaluation.latex import GroupedTable, format_latex


def test_table_has_grouped_headings_and_escaped_text():
    columns = [("", "Model"), ("FF++ & co", "AUC"), ("FF++ & co", "TPR@1%")]
    rows = [["[a]_b \\input{x}", "90.0 ± 1.0", "\N{MINUS SIGN}2.0"]]
    lines = format_latex([GroupedTable("100% $", columns, rows, ["a\nb"], {(0, 1)})]).splitlines()
    assert r"\caption{100\% \$}" in lines
    assert lines[lines.index(r"\toprule") + 1 : lines.index(r"\bottomrule")] == [
        r"\multicolumn{1}{c}{} & \multicolumn{2}{c}{FF++ \& co} \\",
        r"\cmidrule(lr){2-3}",
        r"Model & AUC & TPR@1\% \\",
        r"\midrule",
        r"{[}a]\_b \textbackslash{}input\{x\} & \textbf{90.0 $\pm$ 1.0} & $-$2.0 \\",
    ]
