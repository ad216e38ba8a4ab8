SELECT
    shelves.name,
    count(books.title) AS total
FROM shelves
INNER JOIN books ON shelves.id = books.shelf_id
GROUP BY shelves.id
ORDER BY total DESC;
