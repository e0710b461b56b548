"""The studies that test the five claims of Han and Ye (2019)."""

from autorec_lite.studies.plan import Study

STUDIES: dict[str, Study] = {}
