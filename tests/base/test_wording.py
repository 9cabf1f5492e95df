from sealrun.base.wording import all_of, first_few


def test_a_long_list_ends_in_the_count_of_the_rest():
    assert [first_few("abc"[:n], 2) for n in (1, 2, 3)] == ["a", "a, b", "a, b and 1 more"]


def test_a_whole_list_has_one_and():
    assert [all_of("abc"[:n]) for n in (1, 2, 3)] == ["a", "a and b", "a, b and c"]
