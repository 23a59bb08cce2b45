-- Run in the folder of the tables. A build such as 2.10 is text, not a number.
CREATE VIEW traces AS FROM read_csv('traces/*.csv.gz', header = true, types = {host: 'VARCHAR', build: 'VARCHAR'});
CREATE VIEW sites AS FROM read_csv('sites/*.csv.gz', header = true, quote = '"', escape = '"');
CREATE VIEW totals AS FROM read_csv('totals/*.csv.gz', header = true);
