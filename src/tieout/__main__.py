from tieout.cli import run

run()
