from framework.testing import check_model


def test_conforms():
    check_model("bow")
