"""Self-contained HTML pages for runs, fits, recoveries and reproductions."""
