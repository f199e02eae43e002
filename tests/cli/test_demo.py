import pandas as pd


def test_the_demo_runs_from_rows_to_a_report_with_a_real_model(silicon_cli, tmp_path):
    model = "local:HuggingFaceTB/SmolLM2-135M-Instruct"
    status, output, _ = silicon_cli("run", "demo", "--model", model, "--limit", 6, "--out", tmp_path)
    assert status == 0
    assert output.rstrip().endswith(str(tmp_path / "report.html"))
    estimates = pd.read_csv(tmp_path / "estimates.csv").query("group.isna()")
    assert estimates.query("source == 'synthetic' and metric == 'brier' and item == 'vote'")["n"].item() == 6
