from matplotlib import rc_context

import falsum
from falsum.report.drawing import png


def test_the_users_matplotlib_settings_change_no_figure():
    model = falsum.Model(lambda t, u: {"y_1": u}, {"u": bool}, horizon=2, step=1)
    result = falsum.falsify(model, "always(y_1)", "random", budget=5)
    plain = png(result.plot())
    with rc_context({"text.usetex": True, "savefig.bbox": "tight"}):
        assert png(result.plot()) == plain
