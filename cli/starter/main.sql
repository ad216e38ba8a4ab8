SELECT a + b AS total FROM pairs;
