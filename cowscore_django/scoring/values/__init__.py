"""Is this value right? Start at `comparer`. The rules that expectations share are in `cowscore_django.equality`."""
