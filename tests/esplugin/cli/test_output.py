from datetime import date

from esplugin.cli.output import print_csv, print_table


def test_print_table_ignores_markup_and_control_characters(capsys):
    print_table(["[red]ad"], [["[bold]Tea[/] :tea: \x1b[2J\x9b1m"]])
    heading, _, row = map(str.strip, capsys.readouterr().out.splitlines())
    assert (heading, row) == ("[red]ad", "[bold]Tea[/] :tea:  [2J 1m")


def test_print_csv_unions_columns_and_escapes_formulas(capsysbinary):
    print_csv([{"day": date(2024, 1, 31), "advertiser": "=Thé()"}, {"spend": -1.5, "segments": ["s1"]}])
    lines = ["day,advertiser,spend,segments", "2024-01-31,'=Thé(),,", ',,-1.5,"[""s1""]"', ""]
    assert capsysbinary.readouterr().out == "\r\n".join(lines).encode("utf-8-sig")
