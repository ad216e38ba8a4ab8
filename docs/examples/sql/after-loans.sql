CREATE TABLE shelves (id INTEGER PRIMARY KEY, name TEXT);
CREATE TABLE books (title TEXT, shelf_id INTEGER REFERENCES shelves (id));
INSERT INTO shelves VALUES (1, 'Maps'), (2, 'Poetry');
INSERT INTO books VALUES ('Odes', 2);
