"""Reasoning about the tables of a source.

`gathering` joins each to the images, `evidence` stacks what they say, and `label_choice`, `group_ids` and `splits`
choose their columns from that, or ask.
"""
