import { ordinaryUserTests } from './ordinary-user.js'

ordinaryUserTests(['api'])
