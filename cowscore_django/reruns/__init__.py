"""
Ask the app what recorded requests would do now.

`recorder` keeps a request, and `seals` encrypts it. `transaction` sends such requests through the host again, and
`comparison` tells how two outcomes differ, apart from `noise`.
"""
