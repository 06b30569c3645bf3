"""Which runs come to the domain at which a console waits."""

from roboretry.launching import domain as domains
from roboretry.launching.domain import for_rehearsal, own_domain
from support.graph import awaited_domain


def test_an_unrelated_run_keeps_off_it_and_one_that_names_it_comes():
    with awaited_domain() as awaited:
        with own_domain(None) as unrelated, own_domain(None, first=for_rehearsal()) as practice:
            assert awaited not in (unrelated, practice)
            assert unrelated != domains.PRACTICE
        with own_domain(None, first=for_rehearsal(awaited)) as exported:
            assert exported == awaited
        with own_domain(awaited) as configured:
            assert configured == awaited


def test_a_rehearsal_comes_back_to_it_unless_another_is_there_or_it_is_the_shells(monkeypatch):
    with awaited_domain() as awaited:
        monkeypatch.setattr(domains, "PRACTICE", awaited)
        first = for_rehearsal()
        with own_domain(None, first=first) as one, own_domain(None, first=first) as other:
            assert one == awaited != other
        monkeypatch.setenv("ROS_DOMAIN_ID", str(awaited))
        with own_domain(None, first=for_rehearsal()) as beside_a_robot:
            assert beside_a_robot != awaited
