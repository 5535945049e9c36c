"""The tests. Inputs that several of them share are made in `photos`."""

PASSWORD = "a long enough password"
