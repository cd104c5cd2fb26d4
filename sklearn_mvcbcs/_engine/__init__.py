"""The compiled engine: plain arrays in and out, and nothing of scikit-learn.

Columns have unit norm here. One code serves real and complex data: it is written
with conjugates and moduli, and ``settings.half`` is 1/2 or 1.
"""
