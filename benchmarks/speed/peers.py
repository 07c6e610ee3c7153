"""The peers that are libraries, as programs. Each prints its changed, missing and unexpected rows."""

import sys


def diffly(source, target):
    import polars
    from diffly import compare_frames

    found = compare_frames(
        polars.scan_parquet(source), polars.scan_parquet(target), primary_key="id", abs_tol=0, rel_tol=0
    )
    return found.num_rows_joined_unequal(), found.num_rows_left_only(), found.num_rows_right_only()


def datacompy(source, target):
    import polars
    from datacompy import PolarsCompare

    found = PolarsCompare(polars.read_parquet(source), polars.read_parquet(target), join_columns="id")
    return len(found.intersect_rows) - found.count_matching_rows(), len(found.df1_unq_rows), len(found.df2_unq_rows)


if __name__ == "__main__":
    print(*{"diffly": diffly, "datacompy": datacompy}[sys.argv[1]](*sys.argv[2:]))
