"""One table of dosages (lines × markers, NaN for missing), written in each format and coding.

Every writer takes a path and the table, and returns the path to read. A path that ends in .gz is compressed.
`alleles_of` gives each marker the same two alleles in every format, whatever the order of the table.
"""

import gzip
import zlib
from pathlib import Path

import numpy as np
import pandas as pd

PAIRS = [("A", "C"), ("A", "G"), ("C", "T"), ("G", "T")]
IUPAC = {"AC": "M", "AG": "R", "CT": "Y", "GT": "K"}
HAPMAP = "rs# alleles chrom pos strand assembly# center protLSID assayLSID panelLSID QCcode"


def made_up(lines=12, markers=30, seed=0, missing=0.05, ploidy=2, inbred=False):
    """Dosages in which each marker has both homozygotes, in the first two lines."""
    rng = np.random.default_rng(seed)
    shares = rng.uniform(0.2, 0.8, markers)
    step = ploidy if inbred else 1
    values = rng.binomial(ploidy // step, shares, (lines, markers)) * float(step)
    values[rng.random(values.shape) < missing] = np.nan
    values[:2] = [[0], [ploidy]]
    return pd.DataFrame(values, [f"L{at:03}" for at in range(lines)], [f"snp{at}" for at in range(markers)])


def alleles_of(marker):
    """The reference allele and the counted one."""
    return PAIRS[zlib.crc32(str(marker).encode()) % len(PAIRS)]


def write_rows(path, rows, separator="\t", newline="\n", encoding="utf-8"):
    text = "".join(separator.join(map(str, row)) + newline for row in rows).encode(encoding)
    path = Path(path)
    path.write_bytes(gzip.compress(text) if path.suffix == ".gz" else text)
    return path


def coded(dosages, coding="012", missing="NA", ploidy=2):
    """The table as text, in one of the codings 012, -101, 01, AG, A/G, iupac, AB, ABH and 0/1."""

    def word(dosage, marker):
        if np.isnan(dosage):
            return missing
        if coding in ("012", "-101", "01"):
            value = {"012": dosage, "-101": dosage - ploidy / 2, "01": dosage / ploidy}[coding]
            return f"{value:.10g}"
        other, counted = {"AB": "AB", "ABH": "AB", "0/1": "01"}.get(coding) or alleles_of(marker)
        call = other * (ploidy - int(dosage)) + counted * int(dosage)
        if coding in ("iupac", "ABH"):
            return call[0] if call[0] == call[1] else IUPAC.get(call, "H")
        return "/".join(call) if "/" in coding else call

    return dosages.apply(lambda column: column.map(lambda dosage: word(dosage, column.name))).astype(object)


def table_rows(dosages, coding="012", missing="NA", lines_in="rows", with_map=False, ploidy=2):
    table = coded(dosages, coding, missing, ploidy)
    if lines_in == "rows":
        return [["line", *table.columns], *table.itertuples()]
    places = [["1", 100 * (at + 1)] if with_map else [] for at in range(table.shape[1])]
    header = ["marker", *(["chrom", "pos"] if with_map else []), *table.index]
    return [header, *([marker, *at, *table[marker]] for marker, at in zip(table, places, strict=True))]


def write_table(path, dosages, separator=",", newline="\n", encoding="utf-8", **options):
    """CSV or TSV; the options are those of `table_rows`."""
    return write_rows(path, table_rows(dosages, **options), separator, newline, encoding)


def write_xlsx(path, dosages, **options):
    from openpyxl import Workbook

    book = Workbook()
    header, *rows = table_rows(dosages, **options)
    book.active.append(header)
    for name, *cells in rows:
        book.active.append(
            [name, *(int(cell) if str(cell).lstrip("-").isdigit() else cell for cell in cells)]
        )
    for cell in (cell for row in book.active for cell in row if cell.data_type == "f"):
        cell.data_type = "s"  # an id that begins with = is no formula
    book.save(path)
    return Path(path)


def write_r(path, dosages):
    """A data frame in an rds file, or in an RData file beside a table of phenotypes."""
    import rdata

    table = dosages.set_axis(dosages.index.astype(object)).set_axis(dosages.columns.astype(object), axis=1)
    if Path(path).suffix == ".rds":
        rdata.write_rds(path, table)
    else:
        traits = pd.DataFrame({"height": 100.0 + np.arange(len(table))}, table.index)
        rdata.write_rda(path, {"geno": table, "pheno": traits})
    return Path(path)


def write_hapmap(path, dosages, coding="AG"):
    table = coded(dosages, coding, "N" if coding == "iupac" else "NN")
    rows = (
        [marker, "/".join(alleles_of(marker)), 1, at + 1, "+", *["NA"] * 6, *table[marker]]
        for at, marker in enumerate(table)
    )
    return write_rows(path, [[*HAPMAP.split(), *table.index], *rows])


def write_vcf(path, dosages, parts="GT", ploidy=2, phased=False, swapped=False):
    """`parts` is the FORMAT, made of GT, DS, AD and DP. `swapped` exchanges REF and ALT."""

    def cell(dosage):
        known = not np.isnan(dosage)
        count = round(dosage) if known else 0
        alleles = "0" * (ploidy - count) + "1" * count if known else "." * ploidy
        values = {
            "GT": ("|" if phased else "/").join(alleles),
            "DS": f"{dosage:.10g}" if known else ".",
            "AD": f"{7 * (ploidy - count)},{6 * count}",
            "DP": str(7 * ploidy - count),
        }
        return ":".join(values[part] for part in parts.split(":"))

    header = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *dosages.index]
    table, step = (ploidy - dosages, -1) if swapped else (dosages, 1)
    rows = (
        [1, at + 1, marker, *alleles_of(marker)[::step], ".", "PASS", ".", parts, *map(cell, table[marker])]
        for at, marker in enumerate(table)
    )
    return write_rows(path, [["##fileformat=VCFv4.3"], header, *rows])


def write_plink(path, dosages):
    """A bed file, packed here from the format's description so that it checks the reader, with bim and fam."""
    path = Path(path)
    bits = np.array([0b11, 0b10, 0b00, 0b01], np.uint8)[dosages.fillna(3).to_numpy(int).T]
    fours = np.pad(bits, [(0, 0), (0, -len(dosages) % 4)]).reshape(len(bits), -1, 4)
    path.write_bytes(b"\x6c\x1b\x01" + (fours @ np.array([1, 4, 16, 64], np.uint8)).tobytes())
    bim = ([1, marker, 0, at + 1, *alleles_of(marker)[::-1]] for at, marker in enumerate(dosages))
    write_rows(path.with_suffix(".bim"), bim)
    write_rows(path.with_suffix(".fam"), ([0, line, 0, 0, 0, -9] for line in dosages.index))
    return path


def _in(write, name, **options):
    return lambda folder, dosages: write(Path(folder) / name, dosages, **options)


# Each takes a folder and whole diploid dosages.
FORMATS = {
    "csv": _in(write_table, "plain.csv"),
    "centred csv.gz": _in(write_table, "centred.csv.gz", coding="-101", missing="-9"),
    "shares": _in(write_table, "shares.csv", coding="01", missing="", separator=";", newline="\r\n"),
    "tsv with a map": _in(write_table, "map.tsv", separator="\t", lines_in="columns", with_map=True),
    "letters": _in(write_table, "letters.csv", coding="AG", missing="--"),
    "letters by marker": _in(write_table, "slashes.csv", coding="A/G", missing="./.", lines_in="columns"),
    "iupac utf-16": _in(
        write_table, "iupac.txt", coding="iupac", missing="N", separator="\t", encoding="utf-16"
    ),
    "xlsx": _in(write_xlsx, "book.xlsx"),
    "rds": _in(write_r, "table.rds"),
    "RData": _in(write_r, "tables.RData"),
    "hapmap": _in(write_hapmap, "pairs.hmp.txt"),
    "hapmap iupac.gz": _in(write_hapmap, "single.hmp.txt.gz", coding="iupac"),
    "vcf": _in(write_vcf, "calls.vcf"),
    "vcf.gz with depths": _in(write_vcf, "depths.vcf.gz", parts="GT:AD:DP", phased=True),
    "vcf with DS": _in(write_vcf, "doses.vcf", parts="GT:DP:DS"),
    "plink": _in(write_plink, "set.bed"),
}
