"""The paper's method, `marginalized` or `sampled`: the expected logistic loss under dropout.

Read `method.py` first, which trains from start to finish. It uses the noise and the loss of
`losses.py`, in the LightningModules of `modules.py`, and ends with `recalibration.py`.
"""
