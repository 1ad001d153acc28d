"""Users' tables and margins in, bin codes and targets out. Only this reads data frames."""
