"""Two libraries that cowscore has never heard of. tests/containment/test_adapters.py writes them."""


def page(request):
    import pager

    return pager.send("555", "The printer is on fire")


def chore(request):
    import chores

    chores.enqueue("sweep", text="from a chore")
