"""Reading a table file of any format as sheets of text, and what their titles say."""
