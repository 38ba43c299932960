"""Jobs on users' own data, and the folders that they write."""
