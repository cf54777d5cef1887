"""The tables, sentences, doubts and pictures of called and imported variants."""
