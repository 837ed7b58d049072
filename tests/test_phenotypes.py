import gzip

import numpy as np
import openpyxl
import pandas as pd
import pytest
import rdata
from hypothesis import given, settings
from hypothesis import strategies as st

from gsnb import InputError, analyse_trials, read_phenotypes, read_trial
from gsnb.basics.messages import caveats, collect_notes
from gsnb.inputs.phenotypes.reader import as_trial, named_as

IDS = ["007", "7", "1E5", "33-16", "NA", "Müller", "24×37", "Pusa 44", "4226", "Kachu"]
TRAITS = ["yield", "height"]


def field_book():
    rng = np.random.default_rng(0)
    levels = [["Obregón", "El Batan"], [2023, 2024], [1, 2], IDS]
    plots = pd.MultiIndex.from_product(levels, names=["location", "year", "rep", "line"]).to_frame(
        index=False
    )
    plots = plots.assign(plot=plots.index + 101, family=plots.index % 10 // 4 + 9)
    plots = plots.assign(row=plots.index % 20 // 5 + 1, col=plots.index % 5 + 1)
    plots["yield"] = (rng.normal(5, 1, 80) + plots.index // 20).round(3)
    plots["height"] = np.where(rng.random(80) < 0.1, np.nan, rng.normal(90, 5, 80).round(1))
    return plots[rng.random(80) > 0.15].reset_index(drop=True)


PLOTS = field_book()
CLEAN = read_trial(PLOTS)


def assert_same(result, expected=CLEAN, names=True):
    """The same plots with the same values, in any order. Unless `names`, places and traits may be named otherwise."""

    def plots(trial):
        table = trial.layout.join(trial.values if names else trial.values.set_axis(TRAITS, axis=1))
        table = table.sort_values(["yield", "line"], ignore_index=True)
        if not names:
            table = table.assign(**{name: pd.factorize(table[name])[0] for name in ("environment", "field")})
        return table if names else table.drop(columns=["year", "block"], errors="ignore")

    pd.testing.assert_frame_equal(plots(result), plots(expected), check_like=True)


def said(trial, words):
    return any(words in text for text in trial.notes)


def by_line(trial):
    return trial.values.set_axis(trial.layout["line"]).to_dict()


@pytest.fixture
def typed(tmp_path):
    def read(text, name="trial.csv", **options):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_trial(tmp_path / name, **options)

    return read


def test_roles_layout_and_labels():
    assert list(CLEAN.values) == TRAITS and set(CLEAN.lines) == set(IDS)
    first = {"line": "007", "environment": "Obregón_2023", "field": "Obregón_2023", "year": 2023}
    assert CLEAN.layout.iloc[0].to_dict() == first | {"replicate": "1", "row": 1, "column": 1}
    assert CLEAN.line_labels("family")["Kachu"] == "11"
    with collect_notes() as notes:
        assert as_trial(CLEAN, labels="Year").line_labels("Year")["Kachu"] == "2023"
    assert "more than one Year" in notes[-1]


@settings(max_examples=30)
@given(
    marks=st.sampled_from([",.", ",,", ";,", ";.", "\t.", "\t,", " ."]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    missing=st.sampled_from(["NA", ".", "-", "-999", "#N/A", "NaN"]),
    title=st.sampled_from(["", "Trial 7, 2024\n\n", "# exported today\n"]),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    columns=st.permutations(list(PLOTS)),
    seed=st.integers(0, 99),
    numbered=st.booleans(),
    zipped=st.booleans(),
)
def test_every_way_of_saving_gives_one_result(
    tmp_path_factory, marks, encoding, missing, title, ending, columns, seed, numbered, zipped
):
    table = PLOTS.sample(frac=1, random_state=seed)[columns]
    text = table.to_csv(sep=marks[0], decimal=marks[1], na_rep=missing, index=numbered, lineterminator="\n")
    text = text.lstrip(" ")  # as R writes a header over row names
    data = (title + text).replace("\n", ending).encode(encoding)
    path = tmp_path_factory.mktemp("saved") / "plots.txt"
    path.write_bytes(gzip.compress(data) if zipped else data)
    assert_same(read_trial(path))


@settings(max_examples=15)
@given(st.lists(st.integers(0, len(PLOTS) - 1), max_size=4), st.sampled_from([str.swapcase, " {} ".format]))
def test_slips_of_spelling_give_one_result(rows, slip):
    plots = PLOTS.copy()
    plots.loc[rows, "location"] = plots.loc[rows, "location"].map(slip)
    plots.loc[rows[:2], "line"] = plots.loc[rows[:2], "line"].map(slip)
    assert_same(read_trial(plots))


def test_every_container_gives_one_result(tmp_path):
    PLOTS.to_excel(tmp_path / "plots.xlsx", startrow=2, startcol=1, index=False)
    for_r = PLOTS.astype({"line": object, "location": object})
    for_r.columns = for_r.columns.astype(object)
    rdata.write_rds(tmp_path / "plots.rds", for_r)
    rdata.write_rda(tmp_path / "plots.RData", {"plots": for_r, "n": 3.0})
    long = PLOTS.melt([column for column in PLOTS if column not in TRAITS], var_name="Trait")
    long.dropna().sample(frac=1, random_state=0).to_csv(tmp_path / "long.csv", index=False)
    types = "<Phenotype>\nfactor\tfactor\tfactor\ttaxa\tcovariate\tfactor\tfactor\tfactor\tdata\tdata\n"
    tassel = PLOTS.rename(columns={"line": "Taxa", "plot": "Q1"}).to_csv(sep="\t", index=False, na_rep="NaN")
    (tmp_path / "tassel.txt").write_bytes((types + tassel).encode())
    for name in ("plots.xlsx", "plots.rds", "plots.RData", "long.csv", "tassel.txt"):
        assert_same(read_trial(tmp_path / name))
    for frame in (
        PLOTS.set_index("line"),
        PLOTS.set_index(["location", "line"]),
        PLOTS.convert_dtypes(),
        long,
    ):
        assert_same(read_trial(frame))


# The exports of breeding databases


def test_breedbase(typed):
    traits = ["Grain yield|CO_321:0001218", "Plant height|CO_321:0001301"]
    study = PLOTS.groupby(["location", "year"]).ngroup()
    table = pd.DataFrame(
        {
            "studyYear": PLOTS["year"],
            "programDbId": 12,
            "studyDbId": study + 700,
            "studyName": "AYT" + study.astype(str),
        }
        | {"plotWidth": 1.5, "fieldSize": 0.1, "plantingDate": "", "locationName": PLOTS["location"]}
        | {"germplasmDbId": pd.factorize(PLOTS["line"])[0], "germplasmName": PLOTS["line"]}
        | {"observationUnitDbId": PLOTS["plot"], "replicate": PLOTS["rep"], "blockNumber": PLOTS["rep"]}
        | {"rowNumber": PLOTS["row"], "colNumber": PLOTS["col"], "plantedSeedlotCurrentWeightGram": 12.5}
        | dict(zip(traits, (PLOTS["yield"], PLOTS["height"]), strict=True))
        | {"notes": ""}
    )
    stamped = table.assign(**{traits[0]: table[traits[0]].astype(str) + ",2025-08-01 10:15:00"})
    long = table.melt(table.columns.drop(traits), var_name="traitName")
    long = long.assign(collectDate=pd.date_range("2025-08-01", periods=len(long), freq="h"))
    title = '"This file was generated on 2025-08-01"\n"Search parameters: level plot, all traits"\n\n'
    for export in (table, stamped, long):
        trial = typed(title + export.to_csv(index=False))
        assert list(trial.values) == traits
        assert_same(trial, names=False)
    assert list(as_trial(trial, traits="grain yield").values) == ["Grain yield"]
    assert list(typed(table.to_csv(index=False), traits=traits[1]).values) == traits[1:]


@pytest.mark.parametrize("plots_at_a_position", [1, 5, 10**6])
def test_field_book(typed, plots_at_a_position):
    plots = PLOTS.rename(columns={"location": "Location", "line": "accession"}).assign(notes="bird damage")
    plots = plots.assign(lodged=np.where(plots["height"] > 92, "true", "false"), heading_date="2025-06-01")
    long = plots.melt(list(plots)[:8], var_name="trait").dropna()
    gps = (long["plot"] // plots_at_a_position).map("10.{:04} ; 20.0001".format)
    long = long.assign(timestamp=pd.date_range("2025-08-01", periods=len(long), freq="min"), person="scorer")
    assert_same(typed(long.assign(location=gps, number=1, device_name="tablet").to_csv(index=False)))


def test_bms(typed):
    entries = pd.factorize(PLOTS["line"])[0] + 1
    table = pd.DataFrame(
        {"TRIAL_INSTANCE": PLOTS.groupby(["location", "year"]).ngroup() + 1, "ENTRY_TYPE": "Test entry"}
        | {"GID": entries + 880000, "DESIGNATION": PLOTS["line"], "ENTRY_NO": entries, "REP_NO": PLOTS["rep"]}
        | {"PLOT_NO": PLOTS["plot"], "FIELDMAP COLUMN": PLOTS["col"], "FIELDMAP RANGE": PLOTS["row"]}
    )
    trial = typed(table.join(PLOTS[TRAITS]).to_csv(index=False))
    assert_same(trial, names=False)
    assert named_as(trial, IDS[:2]) is trial
    by_number = named_as(trial, ["880001", "880002", "880003"])
    assert by_number.lines[0] == "880001" and said(by_number, "'GID', which matches the genotypes")


def test_genomes_to_fields(typed):
    discarded = "Plot Discarded [enter 'yes' or blank]"
    flowering = pd.Timestamp("2024-07-01") + pd.to_timedelta(PLOTS["yield"].round(), "D")
    table = pd.DataFrame(
        {
            "Year": PLOTS["year"],
            "Field-Location": PLOTS["location"],
            "State": "IA",
            "RecId": PLOTS["plot"] * 7,
        }
        | {"Plot length (center-center in feet)": 17.5, "Rows per plot": 2, "# Seed per plot": 70}
        | {"Experiment": "G2F_Hyb", "Source": "24XX:" + PLOTS["line"], "Pedigree": PLOTS["line"]}
        | {"Replicate": PLOTS["rep"], "Plot": PLOTS["plot"], "Range": PLOTS["row"], "Pass": PLOTS["col"]}
        | {"Silking [MM/DD/YY]": flowering.dt.strftime("%m/%d/%y"), discarded: ""}
    ).join(PLOTS[TRAITS])
    table.loc[3, discarded] = "Yes"
    assert_same(typed(table.to_csv(index=False)), read_trial(PLOTS.drop(index=3)))


@pytest.mark.parametrize(("name", "family"), [("y.phen", "1"), ("y.txt", "")])
def test_gcta_has_no_headings(typed, name, family):
    assert by_line(typed(f"{family or 'A'} A 1.5\n{family or 'B'} B 2\n", name)) == {
        "trait": {"A": 1.5, "B": 2}
    }


def test_plink_ids_that_repeat_across_families_stay_apart(typed):
    assert list(typed("FID IID y\nF1 1 5\nF1 2 6\nF2 1 7\n").lines) == ["F1_1", "F1_2", "F2_1"]


def test_a_tassel_factor_is_an_environment_if_a_line_meets_several(typed):
    trial = typed("<Phenotype>\ntaxa factor factor data\nTaxa Farm Kind y\nA 1 7 1\nA 2 7 2\nB 1 8 3\n")
    assert trial.layout["environment"].tolist() == ["1", "2", "1"] and trial.roles["Kind"] == "label"


def test_a_workbooks_errors_are_refused_and_its_empty_cells_counted(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "book.xlsx"
    for row in [["line", "y", "z"], ["A", 1.5, 1], ["B", "#REF!", "=B2*2"], ["C", "#N/A", "#DIV/0!"]]:
        book.active.append(row)
    book.save(path)
    with pytest.raises(InputError, match="row 3, column 'y': '#REF!'"):
        read_trial(path)
    assert said(read_trial(path, traits="z"), "z: 1 of 3 cells are empty, or formulas")


# Roles


def test_ids_sizes_and_counters_are_never_traits():
    others = ["Code_ID", "RecId", "sort key", "Plot area (m2)", "Latitude", "SE_yield", "Entry No."]
    plots = PLOTS.assign(**dict.fromkeys(others, PLOTS["height"].abs()))
    plots = plots.assign(bag=np.random.default_rng(0).permutation(len(plots)) + 500)
    plots = plots.assign(**dict.fromkeys(["oleic acid", "Grain number", "Plot weight"], PLOTS["yield"]))
    assert list(read_trial(plots).values) == [*TRAITS, "oleic acid", "Grain number", "Plot weight"]


def test_a_treatment_that_numbers_the_entries_is_no_environment():
    assert_same(read_trial(PLOTS.assign(treatment=pd.factorize(PLOTS["line"])[0])))


def test_columns_can_be_named():
    odd = PLOTS.assign(where=PLOTS["location"] + "_" + PLOTS["year"].astype(str)).drop(
        columns=["location", "year"]
    )
    odd = odd.rename(columns={"line": "who", "row": "north", "col": "east"})
    assert_same(
        read_trial(
            odd, line_column="who", environment_column="Where", row_column="north", column_column="east"
        )
    )
    plain = read_trial(
        PLOTS, environment_column="none", row_column="none", column_column="none", block_column="plot"
    )
    assert list(plain.layout) == ["line", "environment", "field", "replicate", "block"]
    assert set(plain.layout["environment"]) == {""}
    assert list(read_trial(PLOTS, traits="family").values) == ["family"]


def sparse_trial(farms, reps=1, checks=80, seed=0):
    """80 lines, of which the first `checks` are at two of the farms, and the others at one."""
    rng = np.random.default_rng(seed)
    places = [(line, at) for line in range(80) for at in rng.permutation(len(farms))[: 1 + (line < checks)]]
    line, farm = np.repeat(places, reps, axis=0).T
    values = rng.normal(size=80)[line] + 2.0 * (farm % 2) + rng.normal(0, 0.5, len(line))
    return pd.DataFrame({"line": line.astype(str), "Farm": np.array(farms)[farm], "y": values})


@pytest.mark.parametrize("heading", ["Farm", "Cycle"])
@pytest.mark.parametrize("farms", [["Njoro", "Molo", "Timau"], [103, 101, 102], [0.5, 7.25, 12.5]])
def test_a_place_under_any_name_is_an_environment(heading, farms):
    plots = sparse_trial(farms).rename(columns={"Farm": heading})
    for traits in ("y", None):
        trial = read_trial(plots, traits=traits)
        assert trial.layout["environment"].tolist() == plots[heading].astype(str).tolist()
        assert list(trial.values) == ["y"]
    assert set(read_trial(plots, environment_column="none").layout["environment"]) == {""}


@pytest.mark.parametrize("farms", [["Njoro", "Molo", "Timau"], [103, 101, 102]])
@pytest.mark.parametrize("design", [{"reps": 2}, {"checks": 12}])
def test_a_column_that_only_shifts_the_trait_is_asked_about(farms, design):
    with pytest.raises(InputError, match=r"--environment-column Farm.*--environment-column none"):
        read_trial(sparse_trial(farms, **design))


def test_a_farm_that_changes_with_the_year_is_asked_about():
    plots = sparse_trial(list("ABCDEFGH")).assign(year=[2023, 2024] * 80)
    with pytest.raises(InputError, match="--environment-column year --environment-column Farm"):
        read_trial(plots)


@pytest.mark.parametrize("reps", [1, 2])
def test_farms_that_share_no_line_open_the_answer(reps):
    plots = sparse_trial(["Njoro", "Molo"], reps, checks=0)
    assert "--environment-column Farm" in caveats(read_trial(plots).notes)[0]
    for settled in (
        plots.rename(columns={"Farm": "family"}),
        plots.assign(y=plots["y"] - 2 * (plots["Farm"] == "Molo")),
    ):
        assert not caveats(read_trial(settled).notes)


def test_a_class_that_follows_a_trait_is_no_place():
    assert_same(read_trial(PLOTS.assign(stature=np.where(PLOTS["height"] > 90, "tall", "short"))))


def test_scores_are_not_places():
    plots = sparse_trial(["Njoro", "Molo"], reps=2).rename(columns={"Farm": "site"})
    noise = np.random.default_rng(1).normal(size=(2, len(plots)))
    plots = plots.assign(
        vigour=(plots["y"] + noise[0] + 9).round(), lodging=np.where(noise[1] > 0, "some", "none")
    )
    for table in (plots, plots.query("site == 'Molo'").drop(columns="site")):
        trial = read_trial(table)
        assert list(trial.values) == ["y", "vigour"] and trial.roles["lodging"] == "label"


def test_one_row_for_each_line_with_years_that_differ_much(typed):
    text = "line,year,y\nA,1,1\nB,1,2\nC,1,3\nD,2,11\nE,2,12\nF,2,13\n"
    for labels in ((), "year"):
        with pytest.raises(InputError, match=r"Each line has one row.*--environment-column year"):
            typed(text, labels=labels)
    assert typed(text, environment_column="year").layout["environment"].tolist() == list("111222")
    as_given = typed(text, environment_column="none", labels="year")
    assert set(as_given.layout["environment"]) == {""} and as_given.line_labels("year")["D"] == "2"
    for trial in (typed(text, environments="2"), as_trial(as_given, environments="2")):
        assert list(trial.lines) == ["D", "E", "F"]


def test_years_that_differ_little_are_labels(typed):
    trial = typed("line,year,y\nA,1990,1\nB,1990,8\nC,2001,2\nD,2001,9\n")
    assert set(trial.layout["environment"]) == {""} and "compared as they are" in caveats(trial.notes)[0]


# Environments, fields and positions


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({"environments": 2024}, "year == 2024"),
        ({"environments": ["obregón_2023", "El Batan"]}, "year == 2023 or location == 'El Batan'"),
        ({"exclude_environments": "Obregon_2024"}, "year == 2023 or location == 'El Batan'"),
        (
            {"environments": 2024, "exclude_environments": "el batan"},
            "year == 2024 and location != 'El Batan'",
        ),
    ],
)
def test_environments_are_chosen_before_or_after_reading(options, kept):
    for data in (PLOTS, CLEAN):
        assert as_trial(data, **options).values["yield"].tolist() == PLOTS.query(kept)["yield"].tolist()


def test_each_of_many_names_is_found_in_its_own_way():
    sites = [f"S{number}" for number in range(300)]
    plots = pd.DataFrame({"line": "A", "location": sites * 2, "year": [2023] * 300 + [2024] * 300})
    names = [*(f"s{number}_2023" for number in range(200)), "S299", 250]  # whole, by a column, by a part
    kept = read_trial(plots.assign(y=np.arange(600) / 2), exclude_environments=names).values["y"]
    assert set(range(600)) - set(2 * kept) == {*range(200), 299, 599, 250, 550}


def test_an_environment_is_found_by_a_part_of_its_name():
    plots = pd.DataFrame(
        {"line": "A", "env": ["CA_2016", "NY2016", "CA_2017", "CA_20161"], "y": [1.0, 2, 3, 4]}
    )
    assert read_trial(plots, environments=2016).values["y"].tolist() == [1, 2]
    assert read_trial(plots, exclude_environments="ca").values["y"].tolist() == [2]
    with pytest.raises(InputError, match="No record is left"):
        read_trial(plots, exclude_environments=["CA", "NY"])


@pytest.mark.parametrize("slip", ["Obregon", "Obregón.", "Ｏbregón", "ElBatan", "El_Batan"])
def test_an_environment_in_another_spelling_is_the_same_one(slip):
    plots = PLOTS.copy()
    plots.loc[0 if "bre" in slip else len(plots) - 1, "location"] = slip
    assert_same(trial := read_trial(plots))
    assert said(trial, "in another spelling")
    assert_same(*(read_trial(table, environments=slip) for table in (plots, PLOTS)))


def test_environments_that_only_look_alike_stay_apart():
    for one, other in ("N+", "N-"), ("1_11", "11_1"), ("1.1", "11"):
        assert (
            read_trial(PLOTS.replace({"Obregón": one, "El Batan": other})).layout["environment"].nunique()
            == 4
        )


def test_a_misspelt_location_is_named():
    plots = PLOTS.copy()
    plots.loc[0, "location"] = "Obregno"
    assert said(analyse_trials(plots), "Is 'Obregno_2023' meant to be 'Obregón_2023'?")


def test_trials_at_one_place_are_fields_unless_they_hold_the_same_lines():
    def counts(trial):
        return read_trial(PLOTS.assign(trial=trial)).layout[["environment", "field"]].nunique().tolist()

    assert counts(PLOTS["family"]) == [4, 12] and counts(PLOTS["rep"]) == [8, 8]


def test_positions_numbered_afresh_or_written_in_letters():
    plots = PLOTS.assign(
        row="R" + ((PLOTS["row"] - 1) % 2 + 1).astype(str), col=PLOTS["col"].map(" ABCDE".__getitem__)
    )
    assert_same(read_trial(plots))
    clashing = read_trial(PLOTS.assign(row=1, col=PLOTS["col"] % 2))
    assert clashing.layout["row"].isna().all() and said(clashing, "same position")
    at = np.arange(240)
    sown = pd.DataFrame({"line": at, "block": at // 120, "row": at % 120 // 10, "col": at % 10, "y": at / 7})
    assert read_trial(sown).layout["field"].tolist() == sown["block"].astype(str).tolist()


# Several files


def test_a_new_years_file_may_differ_in_form(tmp_path):
    old, new, both = paths = [tmp_path / name for name in ("old.csv", "new.csv", "both.csv")]
    PLOTS.query("year == 2023").to_csv(old, index=False)
    renamed = PLOTS.query("year == 2024").rename(
        columns={"line": "Variety", "location": "Site", "yield": "YIELD"}
    )
    renamed.iloc[:, ::-1].to_csv(new, sep=";", decimal=",", index=False)
    PLOTS.to_csv(both, index=False)
    for files in ([old, new], [old, both], paths):
        assert_same(read_trial(files))
    with pytest.raises(InputError, match="twice"):
        read_trial([old, old])


def test_files_and_sheets_are_environments_where_no_column_tells_them_apart(tmp_path):
    with pd.ExcelWriter(tmp_path / "trial.xlsx") as book:
        for place, plots in PLOTS.groupby("location"):
            plots.drop(columns="location").to_excel(book, sheet_name=place, index=False)
    with pytest.raises(InputError, match="repeated to use several"):
        read_trial(tmp_path / "trial.xlsx")
    assert_same(read_trial(tmp_path / "trial.xlsx", sheet=["Obregón", "El Batan"]))
    for year, plots in PLOTS.groupby("year"):
        plots.drop(columns="year").to_csv(tmp_path / f"{year}.csv", index=False)
    assert_same(read_trial([tmp_path / "2023.csv", tmp_path / "2024.csv"]))


def test_two_files_of_means_that_differ_much_are_asked_about(tmp_path):
    paths = [tmp_path / "old.csv", tmp_path / "new.csv"]
    for path, rows in zip(paths, ("A,1\nB,2\nC,3", "D,11\nE,12\nF,13"), strict=True):
        path.write_text(f"line,y\n{rows}\n")
    with pytest.raises(InputError, match="--environment-column file"):
        read_trial(paths)
    for answer, environments in (("file", {"old", "new"}), ("none", {""})):
        assert set(read_trial(paths, environment_column=answer).layout["environment"]) == environments


def test_the_lines_and_the_checks_of_a_field_may_be_in_two_files(tmp_path):
    for name, plots in PLOTS.groupby(PLOTS["line"] == "Kachu"):
        plots.to_csv(tmp_path / f"{name}.csv", index=False)
    assert_same(read_trial(sorted(tmp_path.iterdir())))


# Ids, rows and numbers


def test_aliases_act_on_the_plots():
    for data in (PLOTS, CLEAN):
        assert_same(as_trial(data, aliases={"kachu": "7"}), read_trial(PLOTS.replace({"Kachu": "7"})))


def test_ids_that_differ_in_case_stay_apart_in_a_table_of_means(typed):
    trial = typed("line,y\na1,1\nA1,2\nB,3\n")
    assert list(trial.lines) == ["a1", "A1", "B"] and said(trial, "differ only in case")


def test_another_encoding_is_named(typed):
    text = "line,y\nБезостая,1\nB,2\n".encode("cp1251")
    assert said(typed(text), "Windows-1252. If 'Áåçîñòàÿ' is garbled")
    trial = typed(text, encoding="cp1251")
    assert trial.lines[0] == "Безостая" and not trial.notes
    with pytest.raises(InputError, match="no encoding"):
        typed(text, encoding="russian")


@pytest.mark.parametrize(
    "text",
    [
        "line,y,SE_y\nA,1,0.5\nB,2,0.2\n",
        "line,y,SE\nA,1,0.5\nB,2,0.2\n",
        "line,trait,mean,std_error,plots,environments\nA,y,1,0.5,4,2\nB,y,2,0.2,6,3\n",
    ],
)
def test_given_standard_errors(typed, text):
    trial = typed(text)
    assert by_line(trial) == {"y": {"A": 1, "B": 2}} and trial.std_errors["y"].tolist() == [0.5, 0.2]


@pytest.mark.parametrize(
    "text",
    [
        "line,y\n,t/ha\nA,1\nline,y\nMax,2\n",
        "line,y\nA,1\nMax,2\nSource: our own trial\n",
        "Details,Values\nline,y\nA,1\nMax,2\n",
        "Trial:,7\nline,y\nA,1\nMax,2\n",
        "Entry,Name,y,\n1,A,1,\n2,Max,2,lodged\n",
        "ID,Genotype,y\n1,A,1\n2,Max,2\n,Mean,1.5\n",
        "<Trait>\ty\t\nA\t1\nMax\t2\n",
        "FID IID y\n1 A 1\n1 Max 2\n",
    ],
)
def test_only_records_are_read(typed, text):
    assert by_line(typed(text)) == {"y": {"A": 1, "Max": 2}}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("line,y,z\nA,1,1\n\nB,dead,2\nC,3,3\n", r"trial.csv, row 4, column 'y': 'dead'"),
        ("line,y,z\nA,1.5,1\nB,dead,2\nC,dead,3\n", "'dead' is not a number"),
        ("A,1\nB,2\nC,3\n", "names of the columns"),
        ("line,y,y\nA,1,2\nB,2,3\n", "more than one column named 'y'"),
        ("line,,y\nA,1,2\nB,2,3\n", "has no name"),
        ("line,rep,y\nA,1,1\n,2,2\nB,1,3\n,2,4\n", "row 3, column 'line'"),
        ("line,colour,y\n,red,1\n,blue,2\n", "no line is named"),
        ("site,line,y\nDry,A,1\n,B,2\n", "row 3, column 'site'"),
        ("block,line,y\n1,A,1\n,B,2\n,C,3\n2,A,5\n,D,6\n,E,7\n", "row 3, column 'block': the cell is empty"),
        ("line,colour\nA,red\n", "no column of numbers"),
        ("y,z\n1.5,2\n2.5,3\n", "--line-column"),
        ("line,y\n", "no rows"),
        ("line,y,z\nA,1,5\nB,2,5,7\nC,3,4\nD,3,4\n", "row 3: a number stands after 'z'"),
        ("line,y\nA,1,5\nB,2,5\n", "a field more"),
        ("line,y,SE_y\nA,1,-1\n", "negative"),
        ("line;y\nA;1.254\nB;978\n", r"1\.254 \(--decimal '\.'\) or 1254 \(--decimal ','\)"),
        ("line,rust\nA,0\nB,15\nC,99\n", "--missing 99.*--missing NA"),
    ],
)
def test_doubtful_tables_are_refused(typed, text, cause):
    with pytest.raises(InputError, match=cause):
        typed(text)


def test_thousands_are_settled_by_the_file_or_the_user(typed):
    for other, decimal, first in [
        ("5", ",", 1254),
        ("5", ".", 1.254),
        ("5,5", None, 1254),
        ("5.5", None, 1.254),
    ]:
        assert typed(f"line;y;z\nA;1.254;{other}\nB;978;6\n", decimal=decimal).values["y"].tolist() == [
            first,
            978,
        ]


def test_codes_for_missing_values(typed):
    def read(**options):
        text = "line,score,height,gain\nA,3,99,-9\nB,99,85,-3\nC,9,999,Inf\nD,-9,dead,1\n"
        return (
            typed(text if options else text.replace("dead", ""), **options).values.fillna(-1).to_dict("list")
        )

    assert read() == {"score": [3, -1, 9, -1], "height": [99, 85, -1, -1], "gain": [-9, -3, -1, 1]}
    assert read(missing=[999, "Dead"]) == read() | {"score": [3, 99, 9, -9]}
    assert read(missing="NA", traits="score") == {"score": [3, 99, 9, -9]}


def test_a_stray_word_in_another_trait_does_not_matter(typed):
    assert typed("line,y,z\nA,1,1\nB,dead,2\nC,3,3\n", traits="z").values["z"].tolist() == [1, 2, 3]


def test_a_column_of_numbers_can_be_a_label():
    plots = PLOTS.assign(zone_of_origin=PLOTS["family"] + 0.5)
    for data in (plots, read_trial(plots)):
        trial = as_trial(data, labels="ZONE_of_origin")
        assert list(trial.values) == TRAITS and trial.line_labels("ZONE_of_origin")["Kachu"] == "11.5"


def test_unknown_names_get_the_nearest():
    for data in (PLOTS, CLEAN):
        for options in ({"traits": "yeild"}, {"environments": "Obregno_2023"}, {"labels": "famly"}):
            with pytest.raises(InputError, match="Did you mean"):
                as_trial(data, **options)
        with pytest.raises(InputError, match=r"There are 'yield', 'height'\.$"):
            as_trial(data, traits="GY")


def test_a_trial_passes_on_the_notes_of_the_traits_in_use(typed):
    trial = typed("line,y,z\nA,-999,1\nB,2,-999\n")
    with collect_notes() as notes:
        as_trial(trial, traits="z")
    assert [each.trait for each in notes] == ["z"]


def test_a_table_of_means_says_what_it_lacks(wheat):
    for options in ({"labels": "family"}, {"environments": 2024}):
        with pytest.raises(InputError, match=r"holds only the line means.*read_trial"):
            as_trial(wheat.phenotypes, **options)


def test_line_means_pass_unchanged(wheat):
    pd.testing.assert_frame_equal(read_phenotypes(wheat.phenotypes), wheat.phenotypes)
    assert by_line(read_trial(pd.Series([1.5, 2], [4226, 7]))) == {"trait": {"4226": 1.5, "7": 2}}
    assert list(read_trial(pd.DataFrame({"a": [3, 1], "b": [5, 6]})).lines) == ["0", "1"]


@pytest.mark.parametrize(
    ("file", "counts", "design"),
    [
        ("eyt1/phenotypes.csv", (766, 4, 4), ""),
        ("maize282/mdp_traits.txt", (301, 1, 3), ""),
        ("arabidopsis/phenotype_published_raw.tsv", (199, 1, 107), ""),
        ("Rice_Zhao_etal.rda", (413, 1, 36), ""),
        ("drops/plots.csv", (260, 37, 9), "year replicate block row column"),
        ("fields/belamkar.augmented.txt", (273, 8, 1), "replicate block row column"),
        ("fields/durban.rowcol.txt", (272, 1, 1), "replicate row column"),
        ("fields/stroup.nin.txt", (56, 1, 1), "replicate row column"),
        ("potato/pheno1a.csv", (1059, 5, 4), "block"),
        ("potato/pheno2.csv", (336, 43, 1), "year"),
        ("g2f/yield_data.rda", (502, 19, 1), ""),
        ("steptoe_morex/phenotypes.csv", (152, 16, 8), ""),
    ],
)
def test_public_files(public_data, file, counts, design):
    trial = read_trial(public_data / file)
    assert (len(trial.lines), trial.layout["environment"].nunique(), trial.values.shape[1]) == counts
    assert list(trial.layout)[3:] == design.split() and trial.values.min(axis=None) > -99
