"""The stated limits. Each is checked before the memory that it guards is asked for."""

MAX_STATES = 4096  # in one column
MAX_INDICATORS = 16_384  # states less one, summed over columns, for a table of all pairs
MAX_INFORMATION_COLUMNS = 5000  # for the square table of mutual information
MAX_JOINT_CELLS = 10**7  # in the answer to one query
MAX_WORKING_CELLS = 2**28  # in one model's tables, or one step of a query
